"""What can go wrong between us and the Hub, as opposed to in the data."""

from webtraj.errors import DataError, NotFoundError


class HubError(DataError):
    """The Hub gave an answer that we cannot use."""


class NotOnHubError(HubError, NotFoundError):
    """The dataset, revision or file does not exist, or not for this token."""


class UnreachableError(HubError, ConnectionError):
    """No answer came, or only ones that say to come back later."""


class UnreachableDatasetError(UnreachableError, NotFoundError):
    """The name may just as well be a mistyped path."""
