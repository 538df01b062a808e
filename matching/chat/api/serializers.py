from typing import Any

from rest_framework import serializers

from cmb.api.input import BodySerializer
from cmb.api.open_sets import OpenSetField
from matching.chat.models import LONGEST_CLIENT_ID, LONGEST_MESSAGE, ChangeKind
from matching.decisions.api.serializers import LikeSerializer, MatchSerializer
from matching.people.api.serializers import CardSerializer, PublicIdField


class NewMessageSerializer(BodySerializer):
    text = serializers.CharField(max_length=LONGEST_MESSAGE)
    client_id = serializers.CharField(
        max_length=LONGEST_CLIENT_ID, help_text="The app's own id for this message, such as a UUID. Keep it on a retry."
    )


class ReadUpToSerializer(BodySerializer):
    message = PublicIdField(required=False, help_text="The newest message that was shown. By default, the last.")


# The rest are for the schema alone: `reading` builds the bodies.


class MessageSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    sender = serializers.CharField(help_text="A profile's id.")
    client_id = serializers.CharField(allow_null=True, help_text="Only on my own messages.")
    text = serializers.CharField(allow_blank=True)
    is_retracted = serializers.BooleanField(help_text="Its sender took it back, so `text` is empty.")
    is_note = serializers.BooleanField(help_text="It came with a like.")
    is_held = serializers.BooleanField(help_text="Only in the reply to sending it: it waits for a moderator.")
    created_at = serializers.DateTimeField()


class ReadMarksSerializer(serializers.Serializer[Any]):
    unread = serializers.IntegerField(min_value=0, help_text="Their messages that I have not read.")
    my_read_until = serializers.DateTimeField(allow_null=True, help_text="I have read the messages up to this time.")
    their_read_until = serializers.DateTimeField(allow_null=True)


class ConversationSerializer(MatchSerializer, ReadMarksSerializer):
    """A match, with the state of its conversation."""

    last_message = MessageSerializer(allow_null=True)


class ChangeSerializer(serializers.Serializer[Any]):
    type = OpenSetField(ChangeKind.values, help_text="After `history`, fetch the match and its messages again.")
    match_id = serializers.CharField(allow_null=True, help_text="Null with `like`.")
    match = ConversationSerializer(required=False, help_text="With `match`.")
    message = MessageSerializer(required=False, help_text="With `message` and `retract`.")
    read = ReadMarksSerializer(required=False, help_text="With `message`, `read` and `retract`.")
    profile = CardSerializer(required=False, help_text="With `profile`: the other person's new card.")
    like = LikeSerializer(required=False, help_text="With `like`, unless my plan withholds who likes me.")


class ChangePageSerializer(serializers.Serializer[Any]):
    results = ChangeSerializer(many=True)
    next = serializers.URLField(allow_null=True, help_text="Null once the app has caught up.")
    cursor = serializers.CharField(help_text="Keep it for the next call. It never expires.")


class UnreadSerializer(serializers.Serializer[Any]):
    messages = serializers.IntegerField(min_value=0, help_text="100 means 100 or more.")
    notifications = serializers.IntegerField(min_value=0, help_text="100 means 100 or more.")
    likes = serializers.IntegerField(min_value=0, help_text="Those that await my answer. 100 means 100 or more.")
