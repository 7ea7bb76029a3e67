"""Sends a message as the Standard Webhooks specification lays down."""

import json
from datetime import UTC, datetime

from fondaco.core.errors import Unavailable
from fondaco.core.notifications.models import Message
from fondaco.core.outbound import Outbound


def send_webhook(outbound: Outbound, url: str, secret: str, delivery_id: str, message: Message) -> None:
    from standardwebhooks.webhooks import Webhook

    data = message.model_dump(mode="json")
    body = json.dumps({"type": data.pop("kind"), "timestamp": data.pop("at"), "data": data})
    # The receiver holds this against its own clock, to refuse replays.
    now = datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": delivery_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(delivery_id, now, body),
    }
    answer = outbound.request("POST", url, headers, body.encode(), max_answer_bytes=0)
    if not 200 <= answer.status < 300:
        raise Unavailable("The endpoint answered, but not with a 2xx status. Redirects are not followed.")
