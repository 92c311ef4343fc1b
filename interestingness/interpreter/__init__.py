"""PTX to outcome, trace and undefined behaviour, on the CPU.

`machine` is the way in, with `findings`, `trace` and `addresses`.  Behind it:

- what an instruction computes: `arithmetic` (from `integer`, `bits`, `floating`, `convert`, `packed` and
  `video`), extended to warps and to values in doubt by `operation` and `values`;
- what is run: `routine` cuts a function into basic blocks, and `image` links modules;
- the state of a launch: `memory`, `history` and `threads`;
- translation to Python: `translate`, `transfer`, `control` and `collective` make a step for each instruction,
  and `blocks` compiles hot blocks whole;
- running: `scheduler`, `access`, `races`, `speculation`, `runtime` and `tracing`.

Where an sm_90 at JIT -O0 and the ISA's text disagree, a comment says so: the carry flag of a subtraction
(`integer`), tiny products under `.ftz` (`formats`), and some forms of the video instructions (`video`).
"""
