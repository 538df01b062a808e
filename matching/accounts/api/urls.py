from django.urls import path

from matching.accounts.api.account import AccountViewSet, DeviceViewSet
from matching.accounts.api.appeals import AppealViewSet
from matching.accounts.api.auth import AppleNotificationViewSet, AuthViewSet
from matching.accounts.api.profiles import ProfileViewSet

urlpatterns = [
    path("auth/code/", AuthViewSet.as_view({"post": "send_code"})),
    path("auth/verify/", AuthViewSet.as_view({"post": "verify"})),
    path("auth/sign-up/", AuthViewSet.as_view({"post": "sign_up"})),
    path("auth/sign-in/", AuthViewSet.as_view({"post": "sign_in"})),
    path("auth/provider/", AuthViewSet.as_view({"post": "through_provider"})),
    path("auth/apple-notifications/", AppleNotificationViewSet.as_view({"post": "create"})),
    path("auth/reset-password/", AuthViewSet.as_view({"post": "reset_password"})),
    path("auth/delete-account/", AuthViewSet.as_view({"post": "delete_account"})),
    path("auth/appeal/", AppealViewSet.as_view({"post": "create"})),
    path("auth/sign-out/", DeviceViewSet.as_view({"post": "sign_out"})),
    path("account/", AccountViewSet.as_view({"get": "retrieve", "delete": "destroy"})),
    path("account/password/", AccountViewSet.as_view({"put": "change_password"})),
    path("account/email/", AccountViewSet.as_view({"put": "change_email"})),
    path("account/export/", AccountViewSet.as_view({"get": "export"})),
    path("account/devices/", DeviceViewSet.as_view({"get": "list", "delete": "destroy_others"})),
    path("account/devices/<slug:id>/", DeviceViewSet.as_view({"delete": "destroy"})),
    path("profiles/<slug:id>/", ProfileViewSet.as_view({"get": "retrieve"})),
]
