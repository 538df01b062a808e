"""A service whose every table grows with its number of people. Each person's own history is the same length."""

import time

from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.db import connection
from django.test import Client

from benchmarks.feed.city import City, analyse
from matching.feed import blend
from matching.feed.models import FeedSettings
from matching.people.models import Profile
from matching.staff.figures.rollup import roll_up
from raffles.demo import create_demo_raffles

# Each person decides on others at the same distances up and down the ids, so that many decisions are mutual.
_STATEMENTS = [
    "UPDATE people_profile SET email = 'u' || id || '@example.com'",
    """INSERT INTO decisions_decision (viewer_id, candidate_id, verdict, source, at)
    SELECT viewer, 1 + (viewer - 1 + step * 37 + {people}) % {people}, 1 + floor(random() * 3),
        (ARRAY[-1, {first}, {second}])[1 + floor(random() * 3)], now() - random() * interval '60 days'
    FROM generate_series(1, {people}) viewer, generate_series(-{half}, {half}) step WHERE step <> 0""",
    """INSERT INTO decisions_match (public_id, low_id, high_id, created_at)
    SELECT left(md5(a.id::text), 24), a.viewer_id, a.candidate_id, greatest(a.at, b.at)
    FROM decisions_decision a JOIN decisions_decision b ON (a.viewer_id, a.candidate_id) = (b.candidate_id, b.viewer_id)
    WHERE a.verdict = 3 AND b.verdict = 3 AND a.viewer_id < a.candidate_id""",
    """INSERT INTO chat_message (public_id, match_id, sender_id, client_id, text, created_at)
    SELECT public_id, id, low_id, '1', 'Invented greeting', created_at FROM decisions_match""",
    """INSERT INTO safety_report
        (public_id, reporter_id, reported_id, reason, details, message, evidence, created_at, status)
    SELECT public_id, low_id, high_id, 'spam', 'Invented complaint', '', '{{}}', created_at,
        CASE WHEN id % 50 = 0 THEN 'open' ELSE 'dismissed' END
    FROM decisions_match WHERE id % 10 = 0""",
    """INSERT INTO safety_sanction (profile_id, kind, reason, created_at, in_force, status_before)
    SELECT reported_id, 'warning', 'Invented warning', created_at, false, '' FROM safety_report""",
    """INSERT INTO django_admin_log
        (action_time, user_id, content_type_id, object_id, object_repr, action_flag, change_message)
    SELECT now(), {staff}, {profile_type}, id, public_id, 2, 'Invented action' FROM people_profile WHERE id % 4 = 0""",
    """INSERT INTO staff_emptyfeed (profile_id, date, reason)
    SELECT id, current_date - id % 7, 'seen_everyone' FROM people_profile WHERE id % 20 = 0""",
    """INSERT INTO raffles_entrant (raffle_id, pseudonym, profile_id, earned, tickets, counts)
    SELECT {raffle}, left(md5(id::text), 16), id, 1, 1, true FROM people_profile WHERE id > 100""",
    """INSERT INTO raffles_entry (raffle_id, entrant_id, trigger_id, occurrence, weight, at, live, version)
    SELECT raffle_id, id, (SELECT min(id) FROM raffles_trigger WHERE raffle_id = {raffle}), '', 1, now(), true, 1
    FROM raffles_entrant WHERE profile_id > 100""",
    "UPDATE feed_feedsettings SET trial_started_at = now() - interval '5 days'",
]


def seed(people: int, decisions_each: int) -> tuple[str, float]:
    """Returns a superuser's session, and the seconds that a roll-up takes once the first has read all history."""
    city, staff = City(people, None), User.objects.create_superuser("staff")
    FeedSettings.objects.update_or_create(pk=1, defaults={"trial_percent": 50})
    values = {"people": people, "half": decisions_each // 2, "first": city.models[0], "second": city.models[1]}
    values |= {"staff": staff.pk, "profile_type": ContentType.objects.get_for_model(Profile).pk}
    values["raffle"] = create_demo_raffles(range(1, 31)).pk
    with connection.cursor() as cursor:
        cursor.execute("SELECT setseed(0.5)")
        for statement in _STATEMENTS:
            cursor.execute(statement.format(**values))
            if "INTO decisions_decision" in statement:
                cursor.execute("ANALYZE decisions_decision")
    analyse()
    for model in city.models:
        blend.replace_lists(model, [(1, (city.random.choice(people - 1, 1000, replace=False) + 2).tolist())])
    roll_up()
    started = time.perf_counter()
    roll_up()
    seconds = time.perf_counter() - started
    client = Client()
    client.force_login(staff)
    return client.cookies["sessionid"].value, seconds
