from fondaco.client.connection import Noun


class Assets(Noun):
    pass
