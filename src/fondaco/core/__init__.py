"""The ground: settings, errors, the control store, jobs and the audit log."""
