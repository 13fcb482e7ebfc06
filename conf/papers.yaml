# What `sinew reproduce` runs, and the tables that it makes of it. conf/reproduce.py says what each key means.
parts:
  rs: {paper: rsr, command: train-rs, keys: ["method=rs,calibrate"], scaled: false}
  rs-search: {paper: rsr, command: train-rs, plant: belt, keys: [method=paper, "ppo.std=0.15,0.5,1.5", "ppo.gamma=0.8,0.99"]}
  rs-paper: {paper: rsr, command: train-rs, keys: [method=paper]}
  x02: {paper: rsr, command: train-loco, seeds: 2, rs: rs}
  claim: {paper: rsr, command: train-loco, seeds: 3, rs: rs, keys: ["method=rsr,eiwm", steps=4e6]}
  baselines: {paper: rsr, command: train-loco, rs: rs, keys: ["method=iwm,rma,ppo", steps=4e6]}
  adapt-search:
    {paper: shoes, command: adapt, keys: [method=paper, shoe=double_geta, source=mujoco, video=false,
                                          "ppo.lr=5e-4,2e-3", "ppo.std=0.15,0.3", "ppo.gamma=0.85,0.95"]}
  adapt: {paper: shoes, command: adapt, seeds: 6, keys: [video=false]}
  adapt-short: {paper: shoes, command: adapt, seeds: 6, keys: [video=false, steps=10000]}
  adapt-skates: {paper: shoes, command: adapt, seeds: 6, keys: [video=false, shoe=skates]}
  adapt-baselines:
    {paper: shoes, command: adapt, seeds: 6, keys: [source=mujoco, video=false, "method=paper,film,adapter,residual_ppo,residual_sac"]}

tables:
  - title: "The X02's default run: distance errors over 20 s, in m"
    figures:
      0.6 m/s: "{}distance_error/0.6"
      1.5 m/s: "{}distance_error/1.5"
      2.0 m/s: "{}distance_error/2.0"
      2.5 m/s: "{}distance_error/2.5"
      Falls in 20: "{}running/falls"
    rows: {With cruise control: [x02, all], Without: [x02, all, no_cruise/]}
    published: {RSR: [0.2, 0.9, 1.6, 1.8]}
  - title: "The X02's default run: the share of trials that pass"
    figures: &courses
      12 cm stairs: stairs/success
      15 cm stairs: stairs_15cm/success
      20 cm obstacle: obstacle/success
      10° slope: slope/success
      Shove of 0.5 m/s, worst side: shove/0.5
      Of 1 m/s: shove/1.0
    rows: {rsr: [x02, all]}
  - title: "RSR's claim: velocity errors on the plant, in m/s"
    figures:
      Tracking protocol: error/planar
      Running: speed_error
      Running without cruise control: no_cruise/speed_error
      Falls in 40: falls
      Falls in 20 runs: running/falls
    rows: &methods
      rsr: [claim, method=rsr]
      eiwm: [claim, method=eiwm]
      iwm: [baselines, method=iwm]
      rma: [baselines, method=rma]
      ppo: [baselines, method=ppo]
    change: [rsr, eiwm]
  - title: "RSR's Tables 7 and 8: training"
    figures:
      Iterations to 80% of the final reward: training/iterations_to_80
      Mean reward: training/reward
      Mean terrain level: training/terrain_level
      Mean velocity reward: training/velocity_reward
    rows: *methods
    published: {RSR: [192, 35.83, 4.56, 0.97], EIWM: [192, 35.67, 4.58, 0.95], IWM: [1770, 23.33, 3.68, 0.82]}
  - title: "RSR's Table 9: RMSE of the joints, in rad"
    figures:
      Hip, slow: rmse/{}/hip/low
      Hip, fast: rmse/{}/hip/high
      Knee, slow: rmse/{}/knee/low
      Knee, fast: rmse/{}/knee/high
      Ankle, slow: rmse/{}/ankle/low
      Ankle, fast: rmse/{}/ankle/high
    rows:
      nominal: [rs, method=rs, nominal]
      paper: [rs-paper, all, refined]
      calibrate: [rs, method=calibrate, refined]
      rs: [rs, method=rs, refined]
    published:
      Original simulation: [0.0356, 0.1590, 0.0483, 0.1985, 0.0627, 0.2412]
      With RS: [0.0148, 0.0375, 0.0219, 0.0586, 0.0294, 0.0743]
  - title: "RSR's Table 10: distance in 20 s without cruise control, in m"
    figures:
      0.6 m/s: no_cruise/distance/0.6
      1.5 m/s: no_cruise/distance/1.5
      2.0 m/s: no_cruise/distance/2.0
      2.5 m/s: no_cruise/distance/2.5
    rows: *methods
    published:
      RSR: [11.8, 29.1, 38.4, 48.2]
      EIWM: [11.5, 28.6, 37.5, 36.8]
      IWM: [11.1, 27.9, 36.2, 34.3]
      RMA: [10.5, 26.8, 34.5, 32.1]
    plot: distances.png
  - title: "The same with cruise control, in m"
    figures: {0.6 m/s: distance/0.6, 1.5 m/s: distance/1.5, 2.0 m/s: distance/2.0, 2.5 m/s: distance/2.5}
    rows: *methods
  - title: "RSR's Tables 11 and 12: actions at 1.5 m/s"
    figures:
      Smoothness, hip: smoothness/hip
      Smoothness, knee: smoothness/knee
      Smoothness, ankle: smoothness/ankle
      Deviation, hip: action_std/hip
      Deviation, knee: action_std/knee
      Deviation, ankle: action_std/ankle
    rows: *methods
    published:
      RSR: [0.156, 0.182, 0.311, 0.4863, 0.5857, 1.6957]
      EIWM: [0.210, 0.224, 0.338, 0.4996, 0.5974, 1.7028]
      IWM: [0.228, 0.286, 0.351, 0.7125, 0.7956, 3.1262]
      RMA: [0.307, 0.340, 0.389, 0.7447, 0.7546, 4.2153]
  - title: "RSR's Table 13: pitch on the 12 cm stairs, in rad"
    figures: {Mean: stairs/pitch_mean, Deviation: stairs/pitch_std, Largest: stairs/pitch_max, Share climbed: stairs/success}
    rows: {<<: *methods, "rsr, the default run": [x02, all]}
    published:
      RSR: [-0.0262, 0.0255, 0.1065]
      EIWM: [-0.0321, 0.0395, 0.1367]
      IWM: [-0.0334, 0.0446, 0.1191]
      RMA: [-0.0434, 0.0431, 0.1471]
  - title: "What RSR's RS policy leaves unstated, searched on the belt plant: RMSE in rad"
    figures: {Nominal: rmse/nominal, Refined: rmse/refined}
    every: rs-search
  - title: "SHOES' Tables 1 and 8: parity in flat shoes"
    figures: {Parity: "parity/{}", Best seed: "best/parity/{}"}
    rows:
      Not adapted: [adapt, all, before]
      adapter: [adapt-baselines, method=adapter, after]
      film: [adapt-baselines, method=film, after]
      residual_sac: [adapt-baselines, method=residual_sac, after]
      residual_ppo: [adapt-baselines, method=residual_ppo, after]
      paper: [adapt-baselines, method=paper, after]
      shoes: [adapt, all, after]
    published:
      Not adapted: [67.0]
      Adapter: [65.1 ± 8.9, 76.1]
      FiLM: [78.7 ± 10.8, 90.3]
      Residual SAC: [66.7 ± 0.2, 66.8]
      Residual PPO: [63.7 ± 8.3, 81.8]
      SHOES: [93.5 ± 3.9, 96.9]
    plot: parity.png
  - title: "adapt, as a person beside the robot sees it"
    figures:
      Parity before: parity/before
      After: parity/after
      Planar error before, m/s: error/before
      After, m/s: error/after
      Falls a run: falls
      Stops near the edge: box_stops
      Box exits: box_exits
    rows: {Flat shoes: [adapt, all], "The same, in a third of the steps": [adapt-short, all], Skates: [adapt-skates, all]}
  - title: "What SHOES leaves unstated, searched in the double geta"
    figures: {Parity before: parity/before, After: parity/after, Falls: falls}
    every: adapt-search
