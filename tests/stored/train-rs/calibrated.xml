<mujoco model="go2">
  <compiler angle="radian"/>

  <default>
    <joint armature="0.01" axis="0 1 0"/>
    <geom conaffinity="0" condim="1" rgba="0.72 0.74 0.78 1"/>
    <default class="foot">
      <geom size="0.022 0 0" condim="3" priority="1" friction="0.6" solimp="0.9 0.95 0.023" rgba="0.1 0.1 0.1 1"/>
    </default>
  </default>

  <worldbody>
    <body name="base" pos="0 0 0.295">
      <inertial pos="0.021112 0 -0.005366" quat="-0.000543479 0.713435 -0.0017377 0.700719" mass="6.921" diaginertia="0.107027 0.0980771 0.0244531"/>
      <joint name="root" type="free" armature="0"/>
      <geom name="trunk" size="0.1881 0.04675 0.057" type="box"/>
      <geom name="head" size="0.05 0.045" pos="0.285 0 0.01" type="cylinder"/>
      <geom name="chin" size="0.047" pos="0.293 0 -0.06"/>
      <site name="imu" pos="-0.02557 0 0.04232"/>
      <body name="FL_hip" pos="0.1934 0.0465 0">
        <inertial pos="-0.0054 0.00194 -0.000105" quat="0.497014 0.499245 0.505462 0.498237" mass="0.678" diaginertia="0.00088403 0.000596003 0.000479967"/>
        <joint name="FL_hip_joint" range="-1.0472 1.0472" armature="0.00998911" damping="0.0495328" frictionloss="6.89266e-05" axis="1 0 0"/>
        <geom name="FL_hip" size="0.046 0.02" pos="0 0.08 0" quat="0.707107 -0.707107 0 0" type="cylinder"/>
        <body name="FL_thigh" pos="0 0.0955 0">
          <inertial pos="-0.00374 -0.0223 -0.0327" quat="0.829533 0.0847635 -0.0200632 0.551623" mass="1.152" diaginertia="0.00594973 0.00584149 0.000878787"/>
          <joint name="FL_thigh_joint" range="-1.5708 3.4907" armature="0.0099852" damping="0.0495554" frictionloss="9.64631e-05"/>
          <geom name="FL_thigh" size="0.017 0.01225 0.1065" pos="0 0 -0.1065" type="box"/>
          <body name="FL_calf" pos="0 0 -0.213">
            <inertial pos="0.006296 -0.000622 -0.141417" quat="0.710699 0.00154113 -0.00450243 0.70348" mass="0.241352" diaginertia="0.00149011 0.00146352 5.31393e-05"/>
            <joint name="FL_calf_joint" range="-2.7227 -0.83776" armature="0.0199639" damping="0.0492441" frictionloss="0.00012859"/>
            <geom name="FL_calf_upper" size="0.013 0.06" pos="0.01 0 -0.06" quat="0.995004 0 -0.0998334 0" type="cylinder"/>
            <geom name="FL_calf_lower" size="0.011 0.0325" pos="0.02 0 -0.148" quat="0.999688 0 0.0249974 0" type="cylinder"/>
            <geom name="FL_foot" class="foot" pos="0 0 -0.213"/>
            <site name="FL_foot" pos="0 0 -0.213"/>
          </body>
        </body>
      </body>
      <body name="FR_hip" pos="0.1934 -0.0465 0">
        <inertial pos="-0.0054 -0.00194 -0.000105" quat="0.498237 0.505462 0.499245 0.497014" mass="0.678" diaginertia="0.00088403 0.000596003 0.000479967"/>
        <joint name="FR_hip_joint" range="-1.0472 1.0472" armature="0.00998893" damping="0.0495277" frictionloss="0.000106227" axis="1 0 0"/>
        <geom name="FR_hip" size="0.046 0.02" pos="0 -0.08 0" quat="0.707107 -0.707107 0 0" type="cylinder"/>
        <body name="FR_thigh" pos="0 -0.0955 0">
          <inertial pos="-0.00374 0.0223 -0.0327" quat="0.551623 -0.0200632 0.0847635 0.829533" mass="1.152" diaginertia="0.00594973 0.00584149 0.000878787"/>
          <joint name="FR_thigh_joint" range="-1.5708 3.4907" armature="0.00998782" damping="0.0495342" frictionloss="9.91989e-05"/>
          <geom name="FR_thigh" size="0.017 0.01225 0.1065" pos="0 0 -0.1065" type="box"/>
          <body name="FR_calf" pos="0 0 -0.213">
            <inertial pos="0.006296 0.000622 -0.141417" quat="0.70348 -0.00450243 0.00154113 0.710699" mass="0.241352" diaginertia="0.00149011 0.00146352 5.31393e-05"/>
            <joint name="FR_calf_joint" range="-2.7227 -0.83776" armature="0.0199667" damping="0.0490507" frictionloss="0.0002026"/>
            <geom name="FR_calf_upper" size="0.013 0.06" pos="0.01 0 -0.06" quat="0.995004 0 -0.0998334 0" type="cylinder"/>
            <geom name="FR_calf_lower" size="0.011 0.0325" pos="0.02 0 -0.148" quat="0.999688 0 0.0249974 0" type="cylinder"/>
            <geom name="FR_foot" class="foot" pos="0 0 -0.213"/>
            <site name="FR_foot" pos="0 0 -0.213"/>
          </body>
        </body>
      </body>
      <body name="RL_hip" pos="-0.1934 0.0465 0">
        <inertial pos="0.0054 0.00194 -0.000105" quat="0.505462 0.498237 0.497014 0.499245" mass="0.678" diaginertia="0.00088403 0.000596003 0.000479967"/>
        <joint name="RL_hip_joint" range="-1.0472 1.0472" armature="0.00998829" damping="0.049494" frictionloss="0.000114222" axis="1 0 0"/>
        <geom name="RL_hip" size="0.046 0.02" pos="0 0.08 0" quat="0.707107 -0.707107 0 0" type="cylinder"/>
        <body name="RL_thigh" pos="0 0.0955 0">
          <inertial pos="-0.00374 -0.0223 -0.0327" quat="0.829533 0.0847635 -0.0200632 0.551623" mass="1.152" diaginertia="0.00594973 0.00584149 0.000878787"/>
          <joint name="RL_thigh_joint" range="-0.5236 4.5379" armature="0.00998867" damping="0.0495204" frictionloss="9.37471e-05"/>
          <geom name="RL_thigh" size="0.017 0.01225 0.1065" pos="0 0 -0.1065" type="box"/>
          <body name="RL_calf" pos="0 0 -0.213">
            <inertial pos="0.006296 -0.000622 -0.141417" quat="0.710699 0.00154113 -0.00450243 0.70348" mass="0.241352" diaginertia="0.00149011 0.00146352 5.31393e-05"/>
            <joint name="RL_calf_joint" range="-2.7227 -0.83776" armature="0.0199551" damping="0.0488957" frictionloss="0.000258689"/>
            <geom name="RL_calf_upper" size="0.013 0.06" pos="0.01 0 -0.06" quat="0.995004 0 -0.0998334 0" type="cylinder"/>
            <geom name="RL_calf_lower" size="0.011 0.0325" pos="0.02 0 -0.148" quat="0.999688 0 0.0249974 0" type="cylinder"/>
            <geom name="RL_foot" class="foot" pos="0 0 -0.213"/>
            <site name="RL_foot" pos="0 0 -0.213"/>
          </body>
        </body>
      </body>
      <body name="RR_hip" pos="-0.1934 -0.0465 0">
        <inertial pos="0.0054 -0.00194 -0.000105" quat="0.499245 0.497014 0.498237 0.505462" mass="0.678" diaginertia="0.00088403 0.000596003 0.000479967"/>
        <joint name="RR_hip_joint" range="-1.0472 1.0472" armature="0.00998591" damping="0.0495701" frictionloss="6.83167e-05" axis="1 0 0"/>
        <geom name="RR_hip" size="0.046 0.02" pos="0 -0.08 0" quat="0.707107 -0.707107 0 0" type="cylinder"/>
        <body name="RR_thigh" pos="0 -0.0955 0">
          <inertial pos="-0.00374 0.0223 -0.0327" quat="0.551623 -0.0200632 0.0847635 0.829533" mass="1.152" diaginertia="0.00594973 0.00584149 0.000878787"/>
          <joint name="RR_thigh_joint" range="-0.5236 4.5379" armature="0.00998733" damping="0.0495825" frictionloss="7.79432e-05"/>
          <geom name="RR_thigh" size="0.017 0.01225 0.1065" pos="0 0 -0.1065" type="box"/>
          <body name="RR_calf" pos="0 0 -0.213">
            <inertial pos="0.006296 0.000622 -0.141417" quat="0.70348 -0.00450243 0.00154113 0.710699" mass="0.241352" diaginertia="0.00149011 0.00146352 5.31393e-05"/>
            <joint name="RR_calf_joint" range="-2.7227 -0.83776" armature="0.0199733" damping="0.0491541" frictionloss="0.000125759"/>
            <geom name="RR_calf_upper" size="0.013 0.06" pos="0.01 0 -0.06" quat="0.995004 0 -0.0998334 0" type="cylinder"/>
            <geom name="RR_calf_lower" size="0.011 0.0325" pos="0.02 0 -0.148" quat="0.999688 0 0.0249974 0" type="cylinder"/>
            <geom name="RR_foot" class="foot" pos="0 0 -0.213"/>
            <site name="RR_foot" pos="0 0 -0.213"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <general name="FL_hip" joint="FL_hip_joint" ctrlrange="-23.5 23.5"/>
    <general name="FL_thigh" joint="FL_thigh_joint" ctrlrange="-23.5 23.5"/>
    <general name="FL_calf" joint="FL_calf_joint" ctrlrange="-45 45"/>
    <general name="FR_hip" joint="FR_hip_joint" ctrlrange="-23.5 23.5"/>
    <general name="FR_thigh" joint="FR_thigh_joint" ctrlrange="-23.5 23.5"/>
    <general name="FR_calf" joint="FR_calf_joint" ctrlrange="-45 45"/>
    <general name="RL_hip" joint="RL_hip_joint" ctrlrange="-23.5 23.5"/>
    <general name="RL_thigh" joint="RL_thigh_joint" ctrlrange="-23.5 23.5"/>
    <general name="RL_calf" joint="RL_calf_joint" ctrlrange="-45 45"/>
    <general name="RR_hip" joint="RR_hip_joint" ctrlrange="-23.5 23.5"/>
    <general name="RR_thigh" joint="RR_thigh_joint" ctrlrange="-23.5 23.5"/>
    <general name="RR_calf" joint="RR_calf_joint" ctrlrange="-45 45"/>
  </actuator>

  <custom>
    <numeric name="sinew_target_delay" size="1" data="1.77346e-05"/>
  </custom>
</mujoco>
