from fondaco.client.connection import Noun


class Gate(Noun):
    pass
