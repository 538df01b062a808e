from raffles.models import AuditRow, Entrant, Raffle

TIMER = "(timer)"
SYSTEM = "(system)"
COMMAND = "(command line)"


def log(
    raffle: Raffle,
    actor: str,
    action: str,
    detail: str = "",
    *,
    public: bool = False,
    entrant: Entrant | None = None,
    note: str = "",
) -> None:
    """Call it in the action's own transaction. A public row's action and detail appear on the raffle's page."""
    AuditRow.objects.create(
        raffle=raffle, actor=actor, action=action, detail=detail, public=public, entrant=entrant, note=note
    )
