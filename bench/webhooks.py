"""Wide events in the manner of webhooks: many kinds, each with a few of many large, nested objects."""

import json
import random

_WORDS = [
    *("id", "name", "url", "state", "title", "kind", "count", "size", "owner", "label"),
    *("path", "ref", "sha", "body", "login", "email", "role", "scope", "level", "score"),
]


def _value_maker(rng):
    return rng.choices(
        [
            lambda rng: f"https://api.example.com/v3/things/{rng.randrange(10**6)}/parts",
            lambda rng: rng.choice(_WORDS),
            lambda rng: f"{rng.getrandbits(128):032x}",
            lambda rng: rng.randrange(10**8),
            lambda rng: rng.random() < 0.5,
            lambda rng: f"2026-{rng.randrange(1, 13):02}-{rng.randrange(1, 29):02}T10:{rng.randrange(60):02}:00Z",
            lambda rng: rng.choice([None, "text"]),
        ],
        [8, 3, 2, 3, 2, 1, 1],
    )[0]


def _object_maker(rng, fields, nested):
    keys = rng.sample([f"{first}_{second}" for first in _WORDS for second in _WORDS], fields + nested + 1)
    members = {key: _value_maker(rng) for key in keys[:fields]}
    members |= {key: _object_maker(rng, 18, 0) for key in keys[fields:-1]}
    if nested:
        element = _object_maker(rng, 7, 0)
        members[keys[-1]] = lambda rng: [element(rng) for _ in range(rng.randrange(3))]
    return lambda rng: {key: make(rng) for key, make in members.items()}


def webhook_events(count, seed):
    """About 2,300 paths in all, of which an event has about 250."""
    rng = random.Random(seed)
    subjects = {f"{word}_event": _object_maker(rng, 60, 2) for word in _WORDS}
    repository, sender = _object_maker(rng, 80, 1), _object_maker(rng, 18, 0)
    for _ in range(count):
        subject = rng.choice(list(subjects))
        event = {
            "action": subject,
            subject: subjects[subject](rng),
            "repository": repository(rng),
            "sender": sender(rng),
        }
        yield json.dumps(event, separators=(",", ":")).encode()
