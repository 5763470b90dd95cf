"""The admin site without passwords, and what the pages here share."""

from typing import Any

import allauth.account.admin  # noqa: F401
import allauth.socialaccount.admin  # noqa: F401 - these three register pages that are taken away below
import django.contrib.auth.admin  # noqa: F401
from allauth.account.models import EmailAddress
from allauth.socialaccount.models import SocialAccount, SocialApp, SocialToken
from django import forms
from django.contrib import admin
from django.contrib.auth.models import Group
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse

from approvals.audit import actions as audit
from approvals.base.admin import ListedFiltersOnly
from approvals.base.errors import Forbidden
from assistant.identity import access
from assistant.identity.views import sign_in

admin.site.login = sign_in.admin_sign_in  # type: ignore[method-assign]
admin.site.logout = sign_in.sign_out  # type: ignore[method-assign,assignment]
# Editing a social account would let an admin sign in as its owner.
admin.site.unregister([Group, EmailAddress, SocialAccount, SocialApp, SocialToken])


class PersonField(forms.ModelChoiceField):
    def label_from_instance(self, obj: Any) -> str:
        """Two people may have one name."""
        return f"{obj} ({obj.username})" if obj.get_full_name() else obj.username


class PeopleField(forms.ModelMultipleChoiceField):
    label_from_instance = PersonField.label_from_instance


class ForAdmins(ListedFiltersOnly):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return bool(getattr(request.user, "is_superuser", False))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_view_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def changeform_view(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        with audit.atomic():
            try:
                if request.method == "POST":
                    access.lock_admins(request.user)  # Before the form is judged, so that it is judged by the truth.
            except Forbidden:
                raise PermissionDenied from None
            return super().changeform_view(request, *args, **kwargs)
