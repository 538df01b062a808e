from matching.staff import pages
from matching.staff.admin import age_holds, attributes, blend, plans, profiles, records, reports, verification

__all__ = ["age_holds", "attributes", "blend", "pages", "plans", "profiles", "records", "reports", "verification"]
