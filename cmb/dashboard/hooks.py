from cmb.dashboard import health, menu  # noqa: F401  Importing `health` registers its panels.

menu.add(menu.HOME, "Dashboard", icon="dashboard", order=0)
menu.add("health", "Health", icon="monitor_heart", order=90)
menu.add("queue.Queue", "Queues", icon="pending_actions", section=menu.SYSTEM, order=10)
menu.add("batch.Load", "Loads", icon="upload_file", section=menu.SYSTEM, order=20)
menu.add("cmb.OutboxRow", "Outbox", icon="outbox", section=menu.SYSTEM, order=30)
menu.add("auth.User", "Staff", icon="badge", section=menu.SYSTEM, order=80)
menu.add("auth.Group", "Groups", icon="groups", section=menu.SYSTEM, order=90)
menu.add("admin.LogEntry", "Staff log", icon="history", section="Moderation", order=190)
