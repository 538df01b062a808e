from typing import Any

from django.db import migrations
from django.db.models import Exists, OuterRef

HOSTED = {
    "apple": r"@(icloud\.com|me\.com|mac\.com|privaterelay\.appleid\.com)$",
    "google": r"@(gmail|googlemail)\.com$",
}


def doubt_unproved_links(apps: Any, schema_editor: Any) -> None:
    """0.1.0 took a provider's word for any address, and let several of its ids into one account."""
    links = apps.get_model("accounts", "ProviderLink").objects
    links.update(address_proved=False, last_used=None)
    rivals = links.filter(profile=OuterRef("profile"), provider=OuterRef("provider")).exclude(pk=OuterRef("pk"))
    for provider, hosted in HOSTED.items():
        links.filter(~Exists(rivals), provider=provider, profile__email__regex=hosted).update(address_proved=True)
        # Sign-ups under way on that word alone start again.
        apps.get_model("accounts", "Verification").objects.filter(provider=provider).exclude(
            email__regex=hosted
        ).delete()


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_providers_and_age_holds")]

    operations = [migrations.RunPython(doubt_unproved_links, migrations.RunPython.noop)]
