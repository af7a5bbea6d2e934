"""What Azure's services share: an address for each resource, and a subscription key."""

from typing import ClassVar

from modaudit.errors import InputError
from modaudit.moderators.services.base import Service, ServiceSettingsT
from modaudit.moderators.services.replies import CallError, Failure


class AzureService(Service[ServiceSettingsT]):
    vendor_domains = ("azure.com", "azure.us", "azure.cn", "microsoft.com", "microsoft.us")
    key_header = ("Ocp-Apim-Subscription-Key", "{}")
    endpoint_variable: ClassVar[str]

    @property
    def base_url(self) -> str:
        # A plan can be made before there is a resource; `connect` sees that nothing goes here.
        return self.settings.base_url or "https://your-resource.cognitiveservices.azure.com"

    def connect(self) -> None:
        if self.settings.base_url is None:
            raise InputError(
                f'"{self.name}" needs the address of your Azure resource: set "base_url", or the '
                f"environment variable {self.endpoint_variable}."
            )
        super().connect()

    def sort(self, failure: Failure) -> CallError:
        if failure.status == 403:
            remedy = "The month's quota is spent, or the resource does not admit this machine."
            return self.stop(failure, remedy)
        return super().sort(failure)
