from raffles.admin import raffle, records

__all__ = ["raffle", "records"]
