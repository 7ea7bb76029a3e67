from fondaco.client.connection import Noun


class Stability(Noun):
    pass
