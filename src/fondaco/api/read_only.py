"""The only routes under /v1 that read-only tenants may call. Any other is closed to them."""

READING_ROUTES = frozenset(
    {
        "run_query",
        "list_queries",
        "cancel_query",
        "list_tables",
        "describe_table",
        "list_received_shares",
        "list_notifications",
        "whoami",
        "create_sign_in_link",
        "end_sessions",
    }
)
