from collections.abc import Iterable
from functools import cached_property

from aiohttp import web

from assistant.demo.graph.calendar import Calendar
from assistant.demo.graph.mail import Mail
from assistant.demo.graph.people_and_files import PeopleAndFiles
from assistant.demo.graph.state import State


class Graph(State):
    @cached_property
    def mail(self) -> Mail:
        return Mail(self)

    def routes(self) -> Iterable[web.RouteDef]:
        return [*self.mail.routes(), *Calendar(self).routes(), *PeopleAndFiles(self).routes()]
