from typing import Any

from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django_otp.plugins.otp_static.models import StaticDevice
from django_otp.plugins.otp_totp.models import TOTPDevice
from unfold import forms
from unfold.admin import ModelAdmin

from cmb.dashboard.lists import RecordAdmin
from cmb.dashboard.pages import page, show
from cmb.dashboard.panels import VIEW_HEALTH, read_panels
from cmb.models import OutboxRow

admin.site.unregister([User, Group])
admin.site.unregister([TOTPDevice, StaticDevice])  # Their pages would show one person the secrets of another.


@page("health/", "health", VIEW_HEALTH)
def health_page(request: HttpRequest) -> HttpResponse:
    return show(request, "dashboard/health", "Health", panels=read_panels(request, "health"))


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin[User], ModelAdmin):  # type: ignore[misc]
    form = forms.UserChangeForm
    add_form = forms.UserCreationForm
    change_password_form = forms.AdminPasswordChangeForm
    list_display = ["username", "email", "in_groups", "may_sign_in", "second_factor", "last_login"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        apps = TOTPDevice.objects.filter(user=OuterRef("pk"), confirmed=True)
        return super().get_queryset(request).prefetch_related("groups").annotate(is_enrolled=Exists(apps))

    @admin.display
    def second_factor(self, user: Any) -> str:
        return "Set up" if user.is_enrolled else "None"

    @admin.display(description="groups")
    def in_groups(self, user: User) -> str:
        return ", ".join(["Superuser"] * user.is_superuser + sorted(group.name for group in user.groups.all()))

    @admin.display(description="status")
    def may_sign_in(self, user: User) -> str:
        return "Inactive" if not user.is_active else "Active" if user.is_staff else "Lacks staff status"

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return False  # It would take their part of the staff log with it. Make them inactive instead.


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin, ModelAdmin):  # type: ignore[misc]
    pass


@admin.register(LogEntry)
class StaffLogAdmin(RecordAdmin):
    list_display = ["action_time", "user", "about", "what"]
    list_select_related = ["user", "content_type"]
    list_filter = ["user"]
    search_fields = ["object_repr__exact"]
    search_help_text = "A member's public id"
    fields = list_display

    @admin.display
    def about(self, entry: LogEntry) -> str:
        kind = entry.content_type.name if entry.content_type else "record"
        return f"{kind.capitalize()}: {entry.object_repr}"

    @admin.display
    def what(self, entry: LogEntry) -> str:
        return entry.get_change_message() or entry.get_action_flag_display()


@admin.register(OutboxRow)
class OutboxAdmin(RecordAdmin):
    list_display = ["subscriber", "payload", "created_at", "attempts", "due_at"]
    empty_text = "Nothing waits: every change has reached its subscribers."
    ordering = ["pk"]
