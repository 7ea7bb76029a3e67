from fondaco.client.connection import Noun


class Shares(Noun):
    pass
