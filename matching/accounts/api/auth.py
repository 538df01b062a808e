"""The operations that need no token."""

from datetime import timedelta
from typing import Any

from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from cmb import languages
from cmb.api.input import validated
from cmb.throttling import Throttle, client_address
from matching.accounts import (
    apple_grants,
    apple_notifications,
    credentials,
    erasure,
    provider_sign_in,
    providers,
    sessions,
    verification,
)
from matching.accounts.api import serializers
from matching.accounts.models import Verification

# By network address. Many phones can share one, so the tight limits are those on each e-mail address.
REQUESTS = Throttle("account requests from a network", 120, timedelta(minutes=5), guards_a_secret=True)
MAILS = Throttle("codes for a network", 60, timedelta(hours=1), guards_a_secret=True)
APPLE_NOTIFICATIONS = Throttle("notifications from a network", 600, timedelta(minutes=1))

EMAIL = "ada@example.com"
PASSWORD = "tulips in the rain"
TICKET = "7c1de0a94b6f3258e0d1a7b2.Xq3vB0m1kJ8yTzR5uWcN2eLhG7aPdS4oF9iYtE6nVbA"


def example(name: str, /, **body: Any) -> OpenApiExample:
    return OpenApiExample(name, body, request_only=True)


def _proof_body(proof: Verification) -> dict[str, Any]:
    has_account = sessions.account_of(proof.email) is not None
    return {"ticket": verification.ticket_of(proof), "email": proof.email, "has_account": has_account}


class AuthViewSet(ViewSet):
    authentication_classes = ()
    permission_classes = ()

    def check_throttles(self, request: Request) -> None:
        REQUESTS.spend(client_address(request))

    @extend_schema(
        summary="E-mail me a code and a link",
        description="The first step of signing up, of resetting a password and of claiming a loaded account. "
        "The reply is the same whether or not the address has an account. "
        "The e-mail follows `Accept-Language`, unless the account has a language.",
        request=serializers.AddressSerializer,
        responses={202: None},
        examples=[example("Ada", email=EMAIL)],
    )
    def send_code(self, request: Request) -> Response:
        email = validated(serializers.AddressSerializer, request)["email"]
        MAILS.spend(client_address(request))
        verification.request_code(email, languages.accepted_by(request))
        return Response(status=202)

    @extend_schema(
        summary="Check the code or the link",
        description="Send `email` and `code`, or the `ticket` from the link. Only the newest code works.",
        request=serializers.VerifySerializer,
        responses=serializers.ProofSerializer,
        examples=[example("Code", email=EMAIL, code="40417265"), example("Link", ticket=TICKET)],
    )
    def verify(self, request: Request) -> Response:
        body = validated(serializers.VerifySerializer, request)
        proof = verification.check_ticket(**body) if "ticket" in body else verification.check_code(**body)
        return Response(_proof_body(proof))

    @extend_schema(
        summary="Sign up",
        description="For adults. A refusal leaves the ticket good. If the reply is lost, sign in.",
        request=serializers.SignUpSerializer,
        responses={201: serializers.SessionSerializer},
        examples=[
            example(
                "Ada",
                ticket=TICKET,
                password=PASSWORD,
                name="Ada",
                gender="woman",
                birth_date="1994-03-09",
                seeks=["man"],
                latitude=40.73,
                longitude=-73.99,
                timezone="America/New_York",
            )
        ],
    )
    def sign_up(self, request: Request) -> Response:
        body = {"language": languages.accepted_by(request), **validated(serializers.SignUpSerializer, request)}
        session = sessions.sign_up(**body)
        return Response(serializers.SessionSerializer(session).data, 201)

    @extend_schema(
        summary="Sign in with a password",
        description="Only the right password learns of a ban.",
        request=serializers.SignInSerializer,
        responses=serializers.SessionSerializer,
        examples=[example("Ada", email=EMAIL, password=PASSWORD, device="Ada's phone")],
    )
    def sign_in(self, request: Request) -> Response:
        session = sessions.sign_in(**validated(serializers.SignInSerializer, request))
        return Response(serializers.SessionSerializer(session).data)

    @extend_schema(
        summary="Sign in with Apple or Google",
        description="200 for a member. 202 for someone new, with a ticket to sign up with. "
        "An identity token is accepted once; a refusal leaves it good.",
        request=serializers.ProviderSignInSerializer,
        responses={200: serializers.SessionSerializer, 202: serializers.ProofSerializer},
        examples=[example("Apple", provider="apple", id_token="header.claims.signature")],
    )
    def through_provider(self, request: Request) -> Response:
        body = validated(serializers.ProviderSignInSerializer, request)
        identity = providers.identify(body["provider"], body["id_token"], body.get("nonce", ""))
        if "authorization_code" in body:  # At once: it may expire while the member looks for the e-mailed code.
            apple_grants.keep(identity, body["authorization_code"], body.get("redirect_uri", ""))
        given = {name: body[name] for name in ("code", "ticket", "device") if name in body}
        outcome = provider_sign_in.sign_in(identity, **given, language=languages.accepted_by(request))
        if isinstance(outcome, Verification):
            return Response(_proof_body(outcome), 202)
        return Response(serializers.SessionSerializer(outcome).data)

    @extend_schema(
        summary="Set a new password, or claim a loaded account",
        description="Every earlier token stops working.",
        request=serializers.PasswordResetSerializer,
        responses=serializers.SessionSerializer,
        examples=[example("Ada", ticket=TICKET, password=PASSWORD)],
    )
    def reset_password(self, request: Request) -> Response:
        session = credentials.reset_password(**validated(serializers.PasswordResetSerializer, request))
        return Response(serializers.SessionSerializer(session).data)

    @extend_schema(
        summary="Delete my account without signing in",
        description="For a banned member, whose ban stands, or a web form.",
        request=serializers.TicketSerializer,
        responses={202: None},
        examples=[example("Ada", ticket=TICKET)],
    )
    def delete_account(self, request: Request) -> Response:
        erasure.erase_by_ticket(**validated(serializers.TicketSerializer, request))
        return Response(status=202)


class AppleNotificationViewSet(ViewSet):
    authentication_classes = ()
    permission_classes = ()

    @extend_schema(
        summary="Take a notification from Apple",
        description="For Apple's servers, not for apps. Register it as the server-to-server notification endpoint.",
        request=serializers.AppleNotificationSerializer,
        responses={200: None},
        examples=[example("Apple", payload="header.claims.signature")],
    )
    def create(self, request: Request) -> Response:
        APPLE_NOTIFICATIONS.spend(client_address(request))
        apple_notifications.receive(**validated(serializers.AppleNotificationSerializer, request))
        return Response()
