/* Whatever fails and whenever, what was acknowledged is there, and a commit is whole or absent. */
#include "tests/support/ledger.h"
#include "tests/support/memory_disk.h"

#include <criterion/criterion.h>
#include <errno.h>

static bool open_on(Ledger *ledger, MemoryDisk *disk)
{
    return ledger_open(ledger, memory_disk_open_tiny(disk, &ledger->error));
}

static void work(Ledger *ledger, int steps)
{
    while (steps-- > 0 && ledger_step(ledger))
        continue;
}

static void reopen_and_check(Ledger *ledger, MemoryDisk *disk)
{
    cr_assert(open_on(ledger, disk), "%s", ledger->error.detail);
    ledger_check(ledger);
}

/* With `code` 0 the machine dies at that call. Returns whether the call was reached. */
static bool fail_one_call(uint64_t call, int code)
{
    MemoryDisk *disk = memory_disk_new();
    Ledger ledger = ledger_new(7);
    if (code)
        memory_disk_fail_call(disk, call, code);
    else
        memory_disk_fail_from(disk, call);
    for (int life = 0; life < 2 && !memory_disk_has_failed(disk); life++) {
        if (open_on(&ledger, disk))
            work(&ledger, 45);
        ledger_close(&ledger);
    }
    bool reached = memory_disk_has_failed(disk);
    if (call % 2) { /* only the process dies at first, and what it then shows must outlast the power */
        memory_disk_heal(disk);
        reopen_and_check(&ledger, disk);
        ledger_close(&ledger);
    }
    memory_disk_lose_power(disk, (uint32_t)call);
    reopen_and_check(&ledger, disk);
    cr_assert(ledger_commit(&ledger));
    ledger_free(&ledger);
    memory_disk_free(disk);
    return reached;
}

static void fail_every_call(int code)
{
    uint64_t call = 1;
    while (fail_one_call(call, code))
        call++;
    cr_assert_gt(call, 300);
}

Test(crash, death_at_every_call)
{
    fail_every_call(0);
}

Test(crash, an_io_error_at_every_call)
{
    fail_every_call(EIO);
}

Test(crash, no_space_at_every_call)
{
    fail_every_call(ENOSPC);
}

Test(crash, many_lives_on_a_disk_that_is_often_full)
{
    const char *setting = g_getenv("STORE_SEEDS");
    uint32_t seeds = setting ? (uint32_t)g_ascii_strtoull(setting, nullptr, 10) : 25;
    for (uint32_t seed = 1; seed <= seeds; seed++) {
        MemoryDisk *disk = memory_disk_new();
        Ledger ledger = ledger_new(seed);
        reopen_and_check(&ledger, disk);
        for (int life = 0; life < 10; life++) {
            uint64_t room = life % 3 == 2 ? g_rand_int(ledger.random) % 50000 : UINT32_MAX;
            memory_disk_set_capacity(disk, memory_disk_used(disk) + room);
            work(&ledger, 30);
            ledger_check(&ledger);
            memory_disk_fail_from(disk, memory_disk_calls(disk) + 1 + g_rand_int(ledger.random) % 200);
            work(&ledger, 200);
            ledger_close(&ledger);
            memory_disk_lose_power(disk, g_rand_int(ledger.random));
            reopen_and_check(&ledger, disk);
        }
        ledger_free(&ledger);
        memory_disk_free(disk);
    }
}
