"""What a member may do, and until when."""
