"""Audit records in words. A sentence follows the actor's name."""

from datetime import UTC, datetime
from string import Formatter

from markupsafe import Markup

from fondaco.identity.models import AuditRecord
from fondaco.portal.templating import url

# Only those that `_by_rule` would get wrong or leave bare.
_WORDINGS = {
    "advice.automation_changed": "changed whether advice is applied by itself for {subject}",
    "advice.offered": "offered advice on {subject}",
    "budget.set": "set the budget {subject} to {amount} a {period}",
    "column.release_withdrawn": "withdrew the release of {column}, which comes from {subject}",
    "column.released": "released {column} from the masks of {subject}",
    "erasure.previewed": "previewed an erasure",
    "file.loaded": "loaded a file into {subject}",
    "files.loaded": "loaded files from {location} into {subject}",
    "files.retried": "retried files for {subject}",
    "findings.opened": "found personal data in {subject}",
    "grant.created": "granted {privilege} on {subject} to {to}",
    "grant.revoked": "revoked {privilege} on {subject} from {to}",
    "group.abandoned": "left the group {subject} with nobody in it",
    "group.claim_mapped": "mapped the claim {value} of {issuer} to the group {subject}",
    "group.claim_unmapped": "unmapped the claim {value} of {issuer} from the group {subject}",
    "group.member_added": "put {member} in the group {subject}",
    "group.member_removed": "removed {member} from the group {subject}",
    "group.members_promoted": "made the remaining members of {subject} its admins",
    "masks.changed": "changed the masks of {subject}",
    "masks.unsealed": "unsealed the masks of {subject}",
    "openlineage.aliases_set": "set the OpenLineage aliases of {subject}",
    "openlineage.forgotten": "removed lineage that was reported from outside {subject}",
    "product.breaches_changed": "recounted the breaches of {subject}",
    "product.graded": "graded the product {subject} as {grade}",
    "quarantine.discarded": "discarded quarantined events of {subject}",
    "quarantine.replayed": "replayed quarantined events of {subject}",
    "rates.set": "set the rates that hold from {subject}",
    "service_account.handed_over": "handed over the service account {subject}",
    "session.begun": "signed in to the portal",
    "sessions.ended": "ended all their sessions",
    "stream.column_limit_reached": "found that {subject} has reached its limit of columns",
    "stream.unexpected_type": "found values of an unexpected type in {subject}",
    "table.erased": "erased personal data from {subject}",
    "table.handed_over": "passed {subject} from {was} to {to}",
    "table.offered": "offered {subject} to {to}",
    "table.recovered": "recovered {subject} from {was} for {to}",
    "table.offer_declined": "declined the offer of {subject}",
    "table.renamed": "renamed {was} to {subject}",
    "table.written": "wrote to {subject}",
    "task.handed_over": "passed the task {subject} from {was} to {to}",
    "token.created": "made a token for {subject}",
    "token.revoked": "revoked a token of {subject}",
    "user.invited": "invited {subject}",
    "user.joined": "joined the tenant",
}
# What is recorded under these is about their subject, and does not name one of them.
_ON_SUBJECT = {"advice": "advice on", "agreement": "an agreement for", "finding": "a finding in", "hook": "a hook of"}
_ON_SUBJECT |= {"review": "a review of", "endpoint_credential": "an endpoint credential of"}
_IDS = {"id", "token_id", "advice", "agreement", "sub"}
_FLAGS = {"admin": "as admin", "filtered": "with a row filter", "onward": "may be granted onward"}


def sentence(record: AuditRecord) -> Markup:
    names = {name: Markup("<b>{}</b>").format(_plain(value)) for name, value in record.details.items()}
    subject = Markup('<a href="{}">{}</a>').format(url("admin", "audit", subject=record.subject), record.subject)
    return Markup.escape(_wording(record)).format_map({**names, "subject": subject})


def remarks(record: AuditRecord) -> list[str]:
    """The details that the sentence leaves out."""
    if record.action == "masks.changed":
        masks = [
            f"{_plain(each['path'])}: {each['method']}, clear for {_plain(each['unmasked_for']) or 'nobody'}"
            for each in record.details["masks"]
        ]
        return masks[:5] + [f"and {len(masks) - 5} more"] * (len(masks) > 5) or ["none are left"]
    said = _IDS | _blanks(_wording(record)) | ({"admin"} if record.action == "user.changed" else set())
    return [
        _remark(name, value)
        for name, value in record.details.items()
        if name not in said and value not in (None, "", [], {}) and (value or name not in _FLAGS)
    ]


def _wording(record: AuditRecord) -> str:
    if record.action == "user.changed":
        return "made {subject} an administrator" if record.details["admin"] else "made {subject} an ordinary user"
    wording = _WORDINGS.get(record.action)
    return wording if wording and _blanks(wording) <= {"subject", *record.details} else _by_rule(record.action)


def _by_rule(action: str) -> str:
    """`stream.created` is "created the stream …", and `task.run_requested` "requested the run of the task …"."""
    noun, _, deed = action.partition(".")
    part, _, verb = deed.rpartition("_")
    of_part = f"the {part} of " if part else ""
    return f"{verb} {of_part}{_ON_SUBJECT.get(noun, f'the {noun}')} ".replace("_", " ") + "{subject}"


def _blanks(wording: str) -> set[str]:
    return {name for _, name, _, _ in Formatter().parse(wording) if name}


def _remark(name: str, value: object) -> str:
    if name == "expires_at":
        return f"until {datetime.fromisoformat(str(value)).astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    text = _plain(value)
    return _FLAGS.get(name) or f"{name.replace('_', ' ')}: {text[:300]}{'…' * (len(text) > 300)}"


def _plain(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name.replace('_', ' ')} {_plain(each)}" for name, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_plain, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.12g}"
    return "none" if value is None else str(value)
