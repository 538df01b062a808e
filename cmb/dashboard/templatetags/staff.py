from datetime import datetime

from django import template
from django.utils.formats import date_format

from cmb.dashboard.menu import breadcrumbs
from cmb.dashboard.panels import Link

register = template.Library()
register.filter("as_in_sidebar", breadcrumbs)


@register.filter
def cell(value: object) -> object:
    """A value as tables and lists of facts show it."""
    match value:
        case None:
            return "\N{EM DASH}"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case datetime():
            return date_format(value, "DATETIME_FORMAT")
        case Link():
            return str(value)
    return value


@register.filter
def percent(share: float | None, digits: int = 1) -> object:
    return cell(None) if share is None else f"{share:.{digits}%}"
