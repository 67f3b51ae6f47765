"""MemoryBackend as a decorator of async functions."""

import asyncio
import inspect

import pytest
from pydynox import Model, ModelConfig, get_default_client, set_default_client
from pydynox.attributes import StringAttribute
from pydynox.testing import MemoryBackend


class Tripwire:
    """Stands in for the real client, so that the bug shows without a socket."""

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        raise AssertionError(f"the real client was asked for {name}")


@pytest.fixture
def real_client():
    client = Tripwire()
    set_default_client(client)
    return client


@pytest.fixture
def users(real_client):
    """A new model class for each test, because a class remembers its client."""

    class User(Model):
        model_config = ModelConfig(table="users")
        pk = StringAttribute(partition_key=True)
        name = StringAttribute()

    return User


async def let_others_run(turns=1):
    # Not an event: waiting for another call would deadlock a fix that runs calls one by one.
    for _ in range(turns):
        await asyncio.sleep(0)


async def test_async_function_uses_the_memory_backend(users, real_client):
    @MemoryBackend()
    async def create(pk, *, name):
        await users(pk=pk, name=name).save()
        await let_others_run()
        return await users.get(pk=pk)

    found = await create("USER#1", name="Ann")

    assert found.name == "Ann"
    assert get_default_client() is real_client


def test_async_function_stays_a_coroutine_function():
    @MemoryBackend()
    async def create():
        pass

    assert inspect.iscoroutinefunction(create)


@MemoryBackend()
async def test_decorator_works_on_an_async_test_with_fixtures(users):
    await users(pk="USER#1", name="Ann").save()

    assert (await users.get(pk="USER#1")).name == "Ann"


async def test_each_call_starts_from_the_seed(users):
    @MemoryBackend(seed={"users": [{"pk": "USER#1", "name": "Seeded"}]})
    async def rename():
        before = await users.get(pk="USER#1")
        await users(pk="USER#1", name="Renamed").save()
        return before.name

    assert [await rename(), await rename()] == ["Seeded", "Seeded"]


async def test_client_is_restored_after_an_error(users, real_client):
    @MemoryBackend()
    async def fail():
        await users(pk="USER#1", name="Ann").save()
        raise LookupError("from the function")

    with pytest.raises(LookupError, match="from the function"):
        await fail()

    assert get_default_client() is real_client


async def test_client_is_restored_after_cancellation(users, real_client):
    @MemoryBackend()
    async def cancel_itself():
        await users(pk="USER#1", name="Ann").save()
        asyncio.current_task().cancel()
        await let_others_run()

    with pytest.raises(asyncio.CancelledError):
        await asyncio.ensure_future(cancel_itself())

    assert get_default_client() is real_client


@pytest.mark.parametrize("turns", [(5, 20), (20, 5)], ids=["first-ends-first", "first-ends-last"])
async def test_overlapping_calls_keep_their_data_and_restore_the_client(users, real_client, turns):
    @MemoryBackend()
    async def create(name, turns):
        await users(pk=name, name=name).save()
        await let_others_run(turns)
        found = await users.get(pk=name)
        return found and found.name

    names = await asyncio.gather(
        create("Ann", turns[0]), create("Bob", turns[1]), return_exceptions=True
    )

    assert names == ["Ann", "Bob"]
    assert get_default_client() is real_client


def test_plain_function_still_uses_the_memory_backend(users, real_client):
    @MemoryBackend()
    def create():
        users(pk="USER#1", name="Ann").sync_save()
        return users.sync_get(pk="USER#1")

    assert create().name == "Ann"
    assert get_default_client() is real_client


def test_nested_backends_stay_apart(users, real_client):
    with MemoryBackend():
        users(pk="USER#1", name="Ann").sync_save()
        with MemoryBackend():
            assert users.sync_get(pk="USER#1") is None
        assert users.sync_get(pk="USER#1").name == "Ann"

    assert get_default_client() is real_client


def test_async_function_keeps_its_name_and_signature():
    @MemoryBackend()
    async def create(pk, *, name):
        pass

    assert create.__name__ == "create"
    assert list(inspect.signature(create).parameters) == ["pk", "name"]
