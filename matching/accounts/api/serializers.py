from copy import deepcopy
from typing import Any

from django.conf import settings
from drf_spectacular.plumbing import resolve_type_hint
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from cmb import personal_data
from cmb.api.input import BodySerializer
from matching.accounts.models import ProviderLink
from matching.people.api.serializers import MeSerializer, PausedField
from matching.people.models import Profile, Token


class AddressField(serializers.EmailField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=254, **options)

    def to_internal_value(self, data: Any) -> str:
        return super().to_internal_value(data).lower()


def password_field(**options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=256, trim_whitespace=False, style={"input_type": "password"}, **options)


def ticket_field(**options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=200, help_text="The proof of an e-mail address.", **options)


def signed_token_field() -> serializers.RegexField:
    return serializers.RegexField(r"^[A-Za-z0-9_.=-]+$", max_length=8192)


def device_field() -> serializers.CharField:
    return serializers.CharField(max_length=100, required=False, allow_blank=True, help_text="For my list of devices.")


class AddressSerializer(BodySerializer):
    email = AddressField()


class VerifySerializer(BodySerializer):
    email = AddressField(required=False)
    code = serializers.CharField(max_length=20, required=False)
    ticket = ticket_field(required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.keys() not in ({"email", "code"}, {"ticket"}):
            raise serializers.ValidationError("Send either email and code, or the ticket from the link.")
        return attrs


class TicketSerializer(BodySerializer):
    ticket = ticket_field()


class ProofSerializer(TicketSerializer):
    email = serializers.CharField()
    has_account = serializers.BooleanField(help_text="If so, offer to set a password. If not, sign up.")


class SignUpSerializer(MeSerializer):
    ticket = ticket_field()
    password = password_field(required=False, help_text="Not needed with a ticket from a provider.")
    device = device_field()
    paused = PausedField(required=False, help_text="Stay out of every feed until `PATCH me/` ends the pause.")

    class Meta(MeSerializer.Meta):
        fields = [
            *("ticket", "password", "device", "name", "gender", "birth_date", "seeks", "latitude", "longitude"),
            *("min_age", "max_age", "max_distance_km", "bio", "timezone", "country", "paused", "incognito"),
            *("attributes", "hidden_attributes", "dealbreakers", "language"),
        ]
        read_only_fields: list[str] = []
        extra_kwargs: dict[str, Any] = {"birth_date": {"validators": []}}  # The service must see a minor's date.


class SignInSerializer(AddressSerializer):
    password = password_field()
    device = device_field()


class ProviderSignInSerializer(BodySerializer):
    provider = serializers.ChoiceField(list(settings.IDENTITY_PROVIDERS))
    id_token = signed_token_field()
    nonce = serializers.CharField(
        max_length=256, required=False, help_text="The text whose SHA-256, in hex, the app gave the provider as nonce."
    )
    authorization_code = serializers.CharField(
        max_length=1024, required=False, help_text="Apple's, so that its tokens can be revoked at deletion."
    )
    redirect_uri = serializers.CharField(max_length=1024, required=False, help_text="If Apple's code was sent to one.")
    code = serializers.CharField(max_length=20, required=False, help_text="The e-mailed code, after `code_required`.")
    ticket = ticket_field(required=False)
    device = device_field()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "authorization_code" in attrs and attrs["provider"] != "apple":
            raise serializers.ValidationError({"authorization_code": "Only Apple's is taken."})
        if attrs.keys() >= {"code", "ticket"}:
            raise serializers.ValidationError("Send either the code or the ticket from the link.")
        return attrs


class AppleNotificationSerializer(BodySerializer):
    payload = signed_token_field()


class PasswordResetSerializer(TicketSerializer):
    password = password_field()
    device = device_field()


class PasswordChangeSerializer(BodySerializer):
    current_password = password_field()
    password = password_field()


class EmailChangeSerializer(TicketSerializer):
    current_password = password_field(required=False)


class SessionSerializer(serializers.Serializer[Any]):
    token = serializers.CharField(help_text="Shown this once. Send it as `Authorization: Bearer TOKEN`.")
    me = MeSerializer(source="profile")


class AccountSerializer(serializers.Serializer[Any]):
    email = serializers.CharField(allow_blank=True)
    has_password = serializers.SerializerMethodField()
    providers = serializers.SerializerMethodField()

    def get_has_password(self, profile: Profile) -> bool:
        return bool(profile.password_hash)

    def get_providers(self, profile: Profile) -> list[str]:
        return sorted(set(ProviderLink.objects.filter(profile=profile).values_list("provider", flat=True)))


class ExportSerializer(serializers.Serializer[Any]):
    """A section for each feature. Photos are expiring links."""

    # For the schema alone: each app's exporter builds its section.
    def get_fields(self) -> dict[str, Any]:
        return {section: _section_field(step.shape) for section, step in sorted(personal_data.EXPORTERS.items())}


def _section_field(shape: Any) -> Any:
    if isinstance(shape, serializers.Field):
        return deepcopy(shape)
    field: Any = serializers.JSONField(allow_null=shape is None)
    return field if shape is None else extend_schema_field(resolve_type_hint(shape))(field)  # type: ignore[no-untyped-call]


class DeviceSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="public_id")
    name = serializers.CharField(source="device", allow_blank=True)
    created_at = serializers.DateTimeField()
    last_used = serializers.DateTimeField(allow_null=True, help_text="Approximate.")
    current = serializers.SerializerMethodField(help_text="Whether it made this request.")

    def get_current(self, token: Token) -> bool:
        return bool(token.pk == self.context["request"].user.token_id)
