from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps


class DashboardConfig(AppConfig):
    name = "cmb.dashboard"
    default = True


class StaffSiteConfig(admin_apps.AdminConfig):
    """Stands in for `django.contrib.admin` in INSTALLED_APPS."""

    default = False
    default_site = "cmb.dashboard.site.StaffSite"
