from typing import Any

from rest_framework import serializers

from cmb.api.input import BodySerializer
from cmb.api.open_sets import OpenSetField
from matching.verification import selfies, status
from matching.verification.models import Refusal, SelfieState


class PhoneSerializer(BodySerializer):
    phone = serializers.CharField(max_length=40, help_text="Without a country code, it is read as of my `country`.")


class PhoneCodeSerializer(BodySerializer):
    code = serializers.CharField(max_length=20)


class PoseSerializer(serializers.Serializer[Any]):
    pose = OpenSetField(selfies.POSES, help_text="For an app that draws or translates it.")
    instruction = serializers.CharField()
    expires_at = serializers.DateTimeField()


class PhoneStatusSerializer(serializers.Serializer[Any]):
    verified = serializers.BooleanField()
    hint = serializers.CharField(allow_null=True, help_text="The last digits. The rest is not kept.")
    required = serializers.BooleanField(help_text="Without one, I am in no feed.")  # type: ignore[assignment]


class SelfieStatusSerializer(serializers.Serializer[Any]):
    state = OpenSetField([status.NONE, *SelfieState.values])
    refusal = serializers.CharField(allow_null=True, help_text=f"So far {', '.join(Refusal.values)}.")


class VerificationSerializer(serializers.Serializer[Any]):
    phone = PhoneStatusSerializer()
    selfie = SelfieStatusSerializer()


class ExportedVerificationSerializer(VerificationSerializer):
    selfie_jpeg_base64 = serializers.CharField(allow_null=True, help_text="While it waits for a moderator.")
