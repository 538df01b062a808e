from django.urls import path

from matching.chat.api.conversations import ConversationViewSet, MatchViewSet, MessageViewSet, SyncViewSet
from matching.chat.api.notifications import NotificationSettingsViewSet, NotificationViewSet, PushTokenViewSet

urlpatterns = [
    path("matches/", MatchViewSet.as_view({"get": "list"})),
    path("matches/<slug:id>/", MatchViewSet.as_view({"get": "retrieve", "delete": "destroy"})),
    path("matches/<slug:id>/messages/", MessageViewSet.as_view({"get": "list", "post": "create"})),
    path("matches/<slug:id>/messages/<slug:message>/", MessageViewSet.as_view({"delete": "destroy"})),
    path("matches/<slug:id>/read/", MatchViewSet.as_view({"post": "read"})),
    path("conversations/", ConversationViewSet.as_view({"get": "list"})),
    path("changes/", SyncViewSet.as_view({"get": "changes"})),
    path("unread/", SyncViewSet.as_view({"get": "unread"})),
    path("notifications/", NotificationViewSet.as_view({"get": "list"})),
    path("notifications/read/", NotificationViewSet.as_view({"post": "read"})),
    path("notifications/settings/", NotificationSettingsViewSet.as_view({"get": "retrieve", "put": "update"})),
    path("notifications/web-push-key/", PushTokenViewSet.as_view({"get": "web_push_key"})),
    path("notifications/push-token/", PushTokenViewSet.as_view({"put": "update", "delete": "destroy"})),
]
