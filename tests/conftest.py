import pytest
from hypothesis import settings

from gpualign.backends import BackendError, choose_backend

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _checkpoints_stay_out_of_the_users_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(
    params=[
        "reference",
        "cpu",
        pytest.param("emulated", marks=pytest.mark.emulated),
        pytest.param("cuda", marks=pytest.mark.gpu),
    ]
)
def backend(request):
    """Each back end in turn. `emulated` is the cuda back end on the host warp emulator."""
    if request.param == "emulated":
        from tests.emulator import emulated_device

        with emulated_device():
            yield choose_backend("cuda")
        return
    try:
        chosen = choose_backend(request.param)
    except BackendError as error:
        pytest.skip(str(error))
    yield chosen


@pytest.fixture(scope="session")
def datasets():
    """The folder of public data sets described in docs/figures.md, which are not shipped."""
    from bench.datasets import DATA

    if not DATA.is_dir():
        pytest.skip("the public data sets are not here")
    return DATA
