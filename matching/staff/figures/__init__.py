"""What the dashboard shows, worked out by a job so that no page has to count."""
