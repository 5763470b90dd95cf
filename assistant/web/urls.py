from django.urls import path, re_path

from assistant.web import consumers, pull_request, setup, views
from assistant.web.schedules import today
from assistant.web.schedules import views as schedules

urlpatterns = [
    path("", views.chat, name="chat"),
    path("setup/", setup.page, name="setup"),
    path("today/", today.page, name="today"),
    path("schedules/", schedules.listing, name="schedules"),
    path("schedules/new/", schedules.page, name="schedule_new"),
    path("schedules/<uuid:schedule_id>/", schedules.page, name="schedule"),
    path("schedules/<uuid:schedule_id>/act/", schedules.act, name="schedule_act"),
    path("files/<uuid:file_id>/", views.file, name="file"),
    path("coding/<uuid:pk>/pull-request/", pull_request.page, name="task_pull_request"),
    path("chat/list/", views.conversation_list, name="conversation_list"),
    path("chat/<uuid:conversation_id>/", views.chat, name="conversation"),
    path("chat/<uuid:conversation_id>/earlier/", views.earlier, name="conversation_earlier"),
    path("chat/<uuid:conversation_id>/export/", views.export, name="conversation_export"),
    path("chat/<uuid:conversation_id>/files/<uuid:call_id>/", views.download, name="call_download"),
]

websocket_urlpatterns = [
    path("ws/conversations/<uuid:conversation_id>/", consumers.ConversationSocket.as_asgi()),
    re_path("", consumers.Refuse.as_asgi()),
]
