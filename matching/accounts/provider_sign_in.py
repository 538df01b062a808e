"""Signing in through Apple or Google. A person is known by the provider's id for them, never by their address alone."""

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from cmb.errors import DomainError, ForbiddenError
from matching.accounts import apple_grants, mail, providers, verification
from matching.accounts.models import ProviderLink, Verification
from matching.accounts.providers import Identity
from matching.accounts.sessions import Session, account_of, add_link, open_session
from matching.people import tokens
from matching.people.identities import lock_links
from matching.people.models import Profile, Token
from matching.people.services import lock_profile


class CodeRequiredError(ForbiddenError):
    """The same whether or not the address has an account."""

    code = "code_required"
    message = "A code has been e-mailed. Repeat this request with it as `code`, or with the link's `ticket`."


def sign_in(
    identity: Identity, *, code: str = "", ticket: str = "", device: str = "", language: str = ""
) -> Session | Verification:
    """Someone new gets a proof to sign up with. `language` is for an e-mailed code."""
    link = _link_of(identity)
    email = link.profile.email if link else identity.email
    if not (link or email):
        message = "The token carries no verified e-mail address. Ask the provider for the e-mail scope."
        raise DomainError(message, code="email_unverified", field="id_token")
    proof = verification.check_code(email, code) if code else verification.check_ticket(ticket) if ticket else None
    if proof and proof.email != email:
        raise verification.bad_ticket()
    try:
        with transaction.atomic():
            owner = link.profile if link else account_of(email)
            if owner and not link:
                lock_links()
            if not providers.use_once(identity.token_digest, identity.expires_at):
                raise providers.already_used()
            if owner:
                return _enter(lock_profile(owner.pk), identity, proof, device)
            if proof:
                verification.use_up(proof)
            elif not identity.hosts_email:
                raise CodeRequiredError()
            return Verification.objects.create(email=email, provider=identity.provider, subject=identity.subject)
    except CodeRequiredError:
        verification.request_code(email, language)
        raise


def _link_of(identity: Identity) -> ProviderLink | None:
    links = ProviderLink.objects.select_related("profile")
    return links.filter(provider=identity.provider, subject=identity.subject).first()


def _enter(profile: Profile, identity: Identity, proof: Verification | None, device: str) -> Session:
    link = _link_of(identity)  # Again under the lock, as a reset may have dropped it.
    if link and link.profile_id != profile.pk:
        raise providers.already_used()
    others = ProviderLink.objects.filter(profile=profile).exclude(pk=link.pk if link else 0)
    if not (link and link.address_proved):
        vouched = identity.hosts_email and identity.email == profile.email
        if proof and proof.email == profile.email:
            verification.use_up(proof)
            _prove(profile, identity, link)
        elif vouched and not others.filter(provider=identity.provider).exists():
            _prove(profile, identity, link)
        # An unproved link that is an account's only way in belongs to whoever made the account.
        elif not link or profile.password_hash or others.exists():
            raise CodeRequiredError()
    ProviderLink.objects.filter(provider=identity.provider, subject=identity.subject).update(last_used=timezone.now())
    apple_grants.assign(identity.provider, identity.subject, profile)
    return open_session(profile, device)


def _prove(profile: Profile, identity: Identity, link: ProviderLink | None) -> None:
    """This person has the account's address now. Shut out those who had it before, or never proved it."""
    doubtful = ProviderLink.objects.filter(Q(provider=identity.provider) | Q(address_proved=False), profile=profile)
    doubtful = doubtful.exclude(pk=link.pk if link else 0)
    change = "link"
    if doubtful.exists():
        change = "relink"
        doubtful.delete()
        tokens.revoke(Token.objects.filter(profile=profile))
        profile.password_hash = ""  # They may have chosen it.
        profile.save(update_fields=["password_hash", "as_loaded"])
    if link:
        ProviderLink.objects.filter(pk=link.pk).update(address_proved=True)
    else:
        add_link(profile, identity.provider, identity.subject)
    if change == "relink" or not link:
        mail.tell_of_change(profile.pk, profile.email, change, provider=identity.provider)
