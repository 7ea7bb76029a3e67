from fondaco.client.connection import Noun


class Discovery(Noun):
    pass
