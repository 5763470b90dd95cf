from django.urls import path

from assistant.identity.views import account, connect, connections, sign_in

urlpatterns = [
    path("sign-in/", sign_in.sign_in, name="sign_in"),
    path("sign-in/link/<slug:token>/", sign_in.link, name="link"),
    path("sign-in/<slug:provider>/", sign_in.begin, name="begin_sign_in"),
    path("language/", sign_in.choose_language, name="choose_language"),
    path("sign-out/", sign_in.sign_out, name="sign_out"),
    path("oauth/<slug:provider>/callback/", sign_in.callback, name="oauth_callback"),
    path("account/", account.account, name="account"),
    path("account/keys/", account.create_key, name="create_key"),
    path("account/keys/<uuid:key_id>/revoke/", account.revoke_key, name="revoke_key"),
    path("account/sign-in/", account.first_method, name="first_sign_in_method"),
    path("account/sign-in/<slug:provider>/add/", sign_in.begin, {"add": True}, name="add_sign_in"),
    path(
        "account/sign-in/<slug:provider>/replace/",
        sign_in.begin,
        {"add": True, "replace": True},
        name="replace_sign_in",
    ),
    path("account/sign-in/<slug:provider>/remove/", account.remove_method, name="remove_sign_in"),
    path("connections/", connections.overview, name="connections"),
    path("connections/<slug:provider>/", connect.connect, name="connect"),
    path("connections/<slug:provider>/disconnect/", connections.disconnect, name="disconnect"),
]
