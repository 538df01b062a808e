from matching.staff import pages
from matching.staff.admin import age_holds, blend, profiles, records, reports

__all__ = ["age_holds", "blend", "pages", "profiles", "records", "reports"]
