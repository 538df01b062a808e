from raffles.admin import health, raffle, records

__all__ = ["health", "raffle", "records"]
