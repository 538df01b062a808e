"""Checks on what members write and upload, and the holds that keep what they flag from other members."""
