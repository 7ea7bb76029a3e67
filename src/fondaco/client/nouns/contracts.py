from fondaco.client.connection import Noun


class Contracts(Noun):
    pass
