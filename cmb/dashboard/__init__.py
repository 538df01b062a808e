"""The admin site. Apps add pages and panels to it from their `admin` modules."""
