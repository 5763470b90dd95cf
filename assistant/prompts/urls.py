from django.urls import path

from assistant.prompts import views

urlpatterns = [
    path("prompts/", views.page, name="prompts"),
    path("prompts/<int:prompt_id>/", views.page, name="prompt"),
]
