from collections.abc import Iterable

from aiohttp import web

from assistant.demo.graph.calendar import Calendar
from assistant.demo.graph.mail import Mail
from assistant.demo.graph.people_and_files import PeopleAndFiles
from assistant.demo.graph.state import State


class Graph(State):
    def routes(self) -> Iterable[web.RouteDef]:
        return [*Mail(self).routes(), *Calendar(self).routes(), *PeopleAndFiles(self).routes()]
