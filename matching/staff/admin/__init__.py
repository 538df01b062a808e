from matching.staff.admin import blend, profiles, records

__all__ = ["blend", "profiles", "records"]
