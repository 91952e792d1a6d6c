// Prints the status that measuring, racing and comparing give each program file, beside the first as its reference.
#include "expect.h"

int main(int count, char **files) {
    hiptime_context *ctx;
    hiptime_program *old;
    OK(hiptime_context_open("cpu", &ctx));
    OK(hiptime_program_from_file(files[1], NULL, 0, &old));
    const hiptime_options briefly = {.size = sizeof briefly, .precision = 90, .max_seconds = 30};
    const hiptime_race_options by_reference = {.size = sizeof by_reference, .reference = old};
    const hiptime_compare_options checked = {.size = sizeof checked, .check = true};

    for (int index = 1; index < count; index++) {
        hiptime_program *program;
        hiptime_report *raced, *compared;
        hiptime_measurement *measured;
        OK(hiptime_program_from_file(files[index], NULL, 0, &program));
        const hiptime_candidate candidate = {.program = program};
        OK(hiptime_race(ctx, &candidate, 1, &briefly, &by_reference, &raced));
        OK(hiptime_compare_many(ctx, old, &candidate.program, 1, &briefly, &checked, &compared));
        OK(hiptime_program_set_reference(program, old));
        const hiptime_status status = hiptime_measure_program(ctx, program, &briefly, &measured);
        EXPECT(status == HIPTIME_OK || status == HIPTIME_ERROR_WRONG);
        printf("%s %s %s\n", status == HIPTIME_OK ? "ok" : "wrong", raced->results[0]->status, compared->results[1]->status);

        // The same report on both sides has no regression, and one figure cannot rule out a small one.
        if (index == 1) {
            hiptime_report *saved;
            hiptime_gate gate;
            OK(hiptime_compare_reports(raced->json, raced->json, 0, &saved));
            OK(hiptime_report_gate(saved, 1, &gate));
            EXPECT(gate == HIPTIME_GATE_UNDECIDED);
            OK(hiptime_report_gate(saved, 1e6, &gate));
            EXPECT(gate == HIPTIME_GATE_PASSED);
            hiptime_report_free(saved);
        }
        hiptime_measurement_free(measured);
        hiptime_report_free(raced);
        hiptime_report_free(compared);
        hiptime_program_free(program);
    }
    hiptime_program_free(old);
    hiptime_context_free(ctx);
    return 0;
}
