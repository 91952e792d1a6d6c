import hiptime


def test_a_winner_is_for_the_headers_closure_and_helpers_that_it_was_tuned_with(tmp_path):
    main, header, store = tmp_path / "k.hip", tmp_path / "body.h", tmp_path / "s.db"
    main.write_text('#include "body.h"\n')
    header.write_text("__global__ void k(float *y) { y[0] = 1; }")
    space = {"BLOCK": [1, 2], "num_warps": [1]}

    def builder(size, grid=lambda: 1):
        def build(params):
            return hiptime.Program.kernel(main, f"f32:{size}:zeros", grid=grid(), block=params["BLOCK"])

        return build

    def winner(build):
        return hiptime.Store(store).winners(space, source=[main, build]).lookup()

    def other_grid():
        return 2

    hiptime.tune(space=space, build=builder(64), source=[main, builder(64)], store=store, max_time=0.02)
    assert winner(builder(64)).exact and winner(builder(64)).params["num_warps"] == 1
    assert winner(builder(4096)) is None and winner(builder(64, other_grid)) is None
    header.write_text("__global__ void k(float *y) { y[0] = 2; }")
    assert winner(builder(64)) is None
