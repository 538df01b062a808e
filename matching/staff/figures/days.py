"""The series over time."""

from datetime import UTC, date, datetime, time, timedelta

import numpy as np
from django.db.models import Count
from django.db.models.functions import TruncDate

from matching.decisions.models import Match
from matching.staff.figures.cards import Cards
from matching.staff.figures.rates import gini
from matching.staff.models import Day, EmptyFeed


def start_of(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def dates(first: date, last: date) -> list[date]:
    return [first + timedelta(offset) for offset in range((last - first).days + 1)]


class DailyCards:
    def __init__(self, first: date, last: date, last_id: int) -> None:
        self.dates = dates(first, last)
        self.active, self.cards, self.likes, self.matched = np.zeros((4, len(self.dates)), np.int64)
        self.was_shown = np.zeros((len(self.dates), last_id + 1), np.bool_)
        self.likes_received = np.zeros(self.was_shown.shape, np.uint32)

    def add(self, cards: Cards) -> None:
        count = len(self.dates)
        day = (cards["date"] - np.datetime64(self.dates[0])).astype(np.int64)
        liked = cards["liked"]
        self.active += np.bincount(np.unique(cards["viewer"] * count + day) % count, minlength=count)
        self.cards += np.bincount(day, minlength=count)
        self.likes += np.bincount(day[liked], minlength=count)
        self.matched += np.bincount(day[cards["matched"]], minlength=count)
        self.was_shown[day, cards["candidate"]] = True
        np.add.at(self.likes_received, (day[liked], cards["candidate"][liked]), 1)

    def save(self) -> None:
        days = [
            Day(
                date=day,
                active_people=self.active[index],
                cards=self.cards[index],
                likes=self.likes[index],
                matched_cards=self.matched[index],
                gini=gini(self.likes_received[index, self.was_shown[index]]),
            )
            for index, day in enumerate(self.dates)
        ]
        _store(days, "active_people", "cards", "likes", "matched_cards", "gini")


def count_matches(first: date, last: date) -> None:
    made = Match.objects.filter(created_at__gte=start_of(first)).values_list(TruncDate("created_at"))
    counts = dict(made.annotate(count=Count("pk")))
    _store([Day(date=day, matches=counts.get(day, 0)) for day in dates(first, last)], "matches")


def count_empty_feeds(keep_from: date) -> None:
    counts = EmptyFeed.objects.values_list("date").annotate(count=Count("pk"))
    _store([Day(date=day, empty_feeds=count) for day, count in counts], "empty_feeds")
    EmptyFeed.objects.filter(date__lt=keep_from).delete()


def _store(days: list[Day], *fields: str) -> None:
    Day.objects.bulk_create(days, update_conflicts=True, unique_fields=["date"], update_fields=fields)
