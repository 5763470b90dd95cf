from django.urls import path

from approvals import views

urlpatterns = [
    path("approvals/", views.inbox, name="approval_inbox"),
    path("approvals/stand-in/", views.stand_in_page, name="stand_in"),
    path("approvals/waiting/", views.waiting, name="approvals_waiting"),
    path("approvals/<uuid:id>/", views.approval_page, name="approval"),
    path("approvals/<uuid:id>/card/", views.card, name="approval_card"),
    path("approvals/<uuid:id>/edit/", views.edit_form, name="approval_edit_form"),
    path("approvals/<uuid:id>/attachments/<int:place>/", views.attachment, name="approval_attachment"),
    path("approvals/permissions/<uuid:id>/", views.permission_page, name="permission"),
    path("outstanding/", views.outstanding_page, name="outstanding"),
    path("outstanding/<slug:kind>/<uuid:id>/withdraw/", views.withdraw, name="withdraw_outstanding"),
]
