<?xml version="1.0" encoding="UTF-8"?>
<!-- Cyclone DDS asks for a receive buffer of 1 MiB, which one frame can overflow. The subscriber's
     buffer is the one that counts. Linux grants no more than net.core.rmem_max. -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <Internal>
      <SocketReceiveBufferSize max="64MB"/>
    </Internal>
  </Domain>
</CycloneDDS>
