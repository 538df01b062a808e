from django.urls import path

from matching.verification.api.views import SelfieViewSet, VerificationViewSet

urlpatterns = [
    path("verification/", VerificationViewSet.as_view({"get": "retrieve"})),
    path("verification/phone/code/", VerificationViewSet.as_view({"post": "send_code"})),
    path("verification/phone/", VerificationViewSet.as_view({"post": "verify_phone"})),
    path("verification/pose/", VerificationViewSet.as_view({"post": "name_pose"})),
    path("verification/selfie/", SelfieViewSet.as_view({"post": "create", "delete": "destroy"})),
]
