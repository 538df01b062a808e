from matching.staff import pages
from matching.staff.admin import blend, profiles, records, reports

__all__ = ["blend", "pages", "profiles", "records", "reports"]
